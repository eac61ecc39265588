import type { KubeObject, Resource } from '../kube/objects.ts';
import type { Settings } from '../model/settings.ts';
import type { ServiceRef, Snapshot } from '../model/snapshot.ts';
import type { Feedback, Orders } from '../plan/index.ts';
import { gather } from './gather.ts';
import { ObjectIndex } from './object-index.ts';
import { isWorkload, trim } from './trim.ts';

/** Where one Service's snapshots come from. It is told of each write, so that the next snapshot is not stale. */
export interface Source {
  snapshot(): Snapshot;
  orders?: Orders;
  /** What only the controller knows. */
  feedback?(): Feedback;
  remember(object: KubeObject): void;
  forget(object: KubeObject): void;
}

/** A set of objects in memory: read from a cluster once, or from files. */
export class MemorySource implements Source {
  readonly subject: ServiceRef;
  readonly resources: Resource[];
  readonly index: ObjectIndex;
  orders: Orders = {};

  constructor(subject: ServiceRef, resources: Resource[], index: ObjectIndex) {
    this.subject = subject;
    this.resources = resources;
    this.index = index;
  }

  static of(subject: ServiceRef, objects: KubeObject[], resources: Resource[], settings: Settings): MemorySource {
    const source = new MemorySource(subject, resources, new ObjectIndex(settings));
    for (const object of objects) source.remember(object);
    return source;
  }

  /** The same objects, seen from another Service. What either is told, both know. */
  about(subject: ServiceRef): MemorySource {
    return new MemorySource(subject, this.resources, this.index);
  }

  snapshot(): Snapshot {
    return gather(this.index, this.subject, this.resources).snapshot;
  }

  remember(object: KubeObject): void {
    const kept = isWorkload(object) ? trim(object, this.index.settings.versionLabel) : object;
    if (kept) this.index.set(kept);
    else this.index.delete(object);
  }

  forget(object: KubeObject): void {
    this.index.delete(object);
  }
}
