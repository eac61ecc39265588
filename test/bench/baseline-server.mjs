// The least that an express webhook can do: parse the review and allow it. Takes CERT, KEY and PORT from its environment.
import { createServer } from 'node:https';
import express from 'express';

const { CERT: cert, KEY: key, PORT: port } = process.env;
const app = express();
app.post('/admit/deployments', express.json({ limit: '7mb' }), (request, response) => {
  const { apiVersion, kind } = request.body;
  response.json({ apiVersion, kind, response: { uid: request.body.request.uid, allowed: true } });
});
createServer({ cert, key }, app).listen(Number(port), '127.0.0.1', () => process.send('listening'));
process.on('disconnect', () => process.exit());
