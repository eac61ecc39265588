import { expect, test } from 'vitest';
import { rivalFor } from '../../../plugin/operations/replicas.ts';
import { needOf } from '../../../shared/model/capacity.ts';

test.each([
  ['a first canary', [4, 1], 0, 100, 4],
  ['others that kept their pods', [4, 2], 50, 100, 4],
  ['others that were scaled down with their share', [3, 1], 25, 100, 4],
  ['a canary with more pods than its share took', [4, 1], 5, 50, 2],
  ['a version without pods', [10, 0], 0, 1, 1],
  ['a share that does not grow', [4, 1], 50, 50, undefined],
  ['others without pods', [0, 1], 0, 100, undefined],
])('the pods needed beside %s', (_, pods, share, percent, needed) => {
  const versions = pods.map((replicas, index) => ({ name: `v${index + 1}`, replicas, ready: replicas }));
  const before = [100 - share, share].map((weight, index) => ({ version: `v${index + 1}`, weight }));
  expect(needOf('v2', percent, before, versions)?.needed).toBe(needed);
});

const flux = { 'kustomize.toolkit.fluxcd.io/name': 'shop' };
const applying = (spec) => [{ operation: 'Apply', manager: 'kustomize-controller', fieldsV1: { 'f:spec': spec } }];
const lastApplied = (spec) => ({ 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec }) });
const argo = { 'argocd.argoproj.io/tracking-id': 'shop' };

test.each([
  [{ labels: flux, managedFields: applying({ 'f:replicas': {} }) }, 'Flux'],
  [{ labels: flux, managedFields: applying({}) }, undefined],
  [{ annotations: { ...argo, ...lastApplied({ replicas: 1 }) } }, 'Argo CD'],
  [{ annotations: { ...argo, ...lastApplied({}) } }, undefined],
  [{ annotations: argo }, 'Argo CD'],
  [{ annotations: lastApplied({ replicas: 1 }) }, undefined],
])('the replicas of %j belong to %s', (metadata, owner) => {
  expect(rivalFor({ metadata: { name: 'web', ...metadata } }, [], 4)?.split(' owns')[0]).toBe(owner);
});
