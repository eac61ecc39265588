#!/usr/bin/env node
// The least that a kubectl plugin in Node can do: one GET, printed as it comes. Takes URL, CA and TOKEN from its environment.
const { URL: url, CA: ca, TOKEN: token } = process.env;
require('node:https').get(url, { ca, agent: false, headers: { authorization: `Bearer ${token}` } }, (response) =>
  response.pipe(process.stdout),
);
