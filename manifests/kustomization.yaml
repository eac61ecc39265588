# Written by `npm run generate` from the TypeScript in manifests/.
# The image trafficsplit:0.1.0 is not published: build your own, and name it under `images` in an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - plain/trafficsplit.yaml
