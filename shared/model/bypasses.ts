/** Which ways round the split a Split has, and which of them its owner has accepted. */
import type { IgnoredBypass } from './spec.ts';
import type { Bypass, Split, SplitSpec, SplitStatus } from './split.ts';

/** An entry of `spec.ignoreBypasses` without a namespace means the Split's own. */
export function isIgnored(
  bypass: Omit<Bypass, 'message'>,
  { ignoreBypasses = [] }: SplitSpec,
  home: string | undefined,
): boolean {
  return ignoreBypasses.some(
    ({ kind, name, namespace = home }) =>
      kind === bypass.kind && name === bypass.name && namespace === bypass.namespace,
  );
}

/** The routes that bypass the split, and all else that does. */
export function bypassesIn({ routes = [], bypasses = [] }: SplitStatus = {}): Omit<Bypass, 'message'>[] {
  return [...routes.filter(({ role }) => role === 'bypass'), ...bypasses];
}

export function openBypasses({ metadata, spec, status }: Split): Omit<Bypass, 'message'>[] {
  return bypassesIn(status).filter((bypass) => !isIgnored(bypass, spec, metadata.namespace));
}

/** As `get` shows it: KIND/NAME, or KIND/NAMESPACE/NAME outside the Split's own. */
export function bypassTitle({ kind, namespace, name }: IgnoredBypass, home: string | undefined): string {
  return [kind, ...(namespace === undefined || namespace === home ? [] : [namespace]), name].join('/');
}
