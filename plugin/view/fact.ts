import type { Finding } from '../../shared/model/split.ts';

/** One labelled line, such as `Mirror: 10% copied to v3`. */
export interface Fact {
  label: string;
  text: string;
  severity?: Finding['severity'];
}
