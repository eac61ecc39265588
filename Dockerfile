# The bundles are plain JavaScript, so they are built once, on the builder's own platform.
FROM --platform=$BUILDPLATFORM node:24-alpine AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM node:24-alpine
COPY --from=build /src/dist/trafficsplit-webhook.cjs /src/dist/lua-worker.cjs /src/dist/glue.wasm /app/
COPY --from=build /src/LICENSE /src/dist/THIRD-PARTY-NOTICES.txt /src/dist/sbom.cdx.json /app/
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["node", "/app/trafficsplit-webhook.cjs"]
