import { isKind, type Labels } from '../../shared/kube/objects.ts';
import { SERVICES } from '../../shared/kube/resources.ts';
import { selects } from '../../shared/model/selectors.ts';
import { exclusionOf, type Service } from '../../shared/model/services.ts';
import { splitIn } from '../../shared/reconcile/gather.ts';
import type { ObjectIndex } from '../../shared/reconcile/object-index.ts';
import type { SelectingService } from './deployments.ts';

/** The Services whose traffic pods with these labels would take part in splitting. */
export function selectingServicesIn(index: ObjectIndex, namespace: string, podLabels: Labels): SelectingService[] {
  return index
    .keysSelecting(namespace, podLabels)
    .flatMap((key) => [...index.find(key)].map(({ object }) => object as Service))
    .filter((service) => isKind(service, SERVICES) && selects(service.spec?.selector, podLabels))
    .filter((service) => exclusionOf(service, index.settings.versionLabel) === undefined)
    .map(({ metadata: { name } }) => ({ service: name, split: splitIn(index, { namespace, name }) }));
}
