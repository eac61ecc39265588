/** The webhook's HTTP side. It writes nothing and waits for nothing: a request may be a dry run, or be refused later. */
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import express, { type Request, type Response } from 'express';
import { InputError } from '../../shared/errors.ts';
import { ADMISSION_PATHS } from '../../shared/model/labels.ts';
import type { Split } from '../../shared/model/split.ts';
import type { Deployment } from '../../shared/workloads/deployment.ts';
import type { Logger } from '../telemetry/logger.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { parseBody, readBody, TooLargeError } from './body.ts';
import { admitDeployment, type DeploymentContext } from './deployments.ts';
import { type AdmissionRequest, parseReview, replyTo, type Verdict } from './review.ts';
import { admitRoute } from './routes.ts';
import { admitSplit } from './splits.ts';

export interface AdmissionOptions {
  /** Asked for each request, since settings change while the server runs. */
  deployments(): DeploymentContext;
  log: Logger;
  metrics: Pick<Metrics, 'observeAdmission'>;
}

function send(response: ServerResponse, status: number, body: object): void {
  const text = JSON.stringify(body);
  response
    .writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) })
    .end(text);
}

export function createAdmissionApp(options: AdmissionOptions): RequestListener {
  const { log, metrics } = options;
  const handlers: Record<keyof typeof ADMISSION_PATHS, (request: AdmissionRequest) => Verdict> = {
    deployments: (request) => admitDeployment(request as AdmissionRequest<Deployment>, options.deployments()),
    routes: admitRoute,
    splits: (request) => admitSplit(request as AdmissionRequest<Split>, Date.now()),
  };

  async function answer(
    kind: keyof typeof handlers,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const began = performance.now();
    try {
      const review = parseReview(parseBody(await readBody(request)));
      send(response, 200, replyTo(review, handlers[kind](review)));
    } catch (error) {
      // A failed call, unlike an allowed one, lets the API server's failure policy protect the traffic.
      if (!(error instanceof InputError)) log.error({ kind, err: error }, 'cannot judge a review');
      const message = error instanceof InputError ? error.message : 'The object in the review is not well formed.';
      send(response, error instanceof TooLargeError ? 413 : 400, { message });
    }
    metrics.observeAdmission(kind, (performance.now() - began) / 1000);
  }

  // A router without an application, which would give each request and response a new prototype at twice the cost.
  const router = express.Router();
  for (const kind of Object.keys(handlers) as (keyof typeof handlers)[]) {
    router.post(ADMISSION_PATHS[kind], (request, response) => answer(kind, request, response));
  }
  const message = `POST a review to ${Object.values(ADMISSION_PATHS).join(', ')}.`;
  return (request, response) =>
    router(request as Request, response as Response, () => send(response, 404, { message }));
}
