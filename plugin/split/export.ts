import { settledWeights } from '../../shared/model/settled.ts';
import type { Split } from '../../shared/model/split.ts';

/**
 * The Split as it belongs in Git, with the weights now settled. Defaults are left out: a file that said
 * `suspend: false` would lift a suspension at the next sync. So is a ramp, which would run again wherever the file is new.
 */
export function exported({ apiVersion, kind, metadata: { name, namespace }, spec, status }: Split): Split {
  const { weights: _listed, epoch: _epoch, ramp: _ramp, failover, suspend, ...rest } = spec;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace },
    spec: {
      weights: settledWeights(spec, status),
      ...rest,
      failover: failover === false ? false : undefined,
      suspend: suspend || undefined,
    },
  };
}
