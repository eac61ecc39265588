{{- /* Written by `npm run generate` from the TypeScript in manifests/. */}}
---
apiVersion: v1
kind: Service
metadata:
  name: trafficsplit
  namespace: trafficsplit-system
  labels:
    app.kubernetes.io/name: trafficsplit
spec:
  selector:
    app.kubernetes.io/name: trafficsplit
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      protocol: TCP
    - name: metrics
      port: 8080
      targetPort: metrics
      protocol: TCP
{{- if (not $.Values.url) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trafficsplit
  namespace: trafficsplit-system
  labels:
    app.kubernetes.io/name: trafficsplit
spec:
  replicas: {{ toJson $.Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: trafficsplit
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trafficsplit
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: trafficsplit
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: {{ toJson $.Values.image }}
          imagePullPolicy: IfNotPresent
          args:
            - "--port=8443"
            - "--health-port=8080"
            - "--shutdown-delay=5s"
            - {{ toJson (replace "$1" $.Values.logLevel "--log-level=$1") }}
            {{- if $.Values.tlsSecret }}
            - "--tls-cert-file=/etc/trafficsplit/tls/tls.crt"
            {{- end }}
            {{- if $.Values.tlsSecret }}
            - "--tls-key-file=/etc/trafficsplit/tls/tls.key"
            {{- end }}
          ports:
            - name: webhook
              containerPort: 8443
              protocol: TCP
            - name: metrics
              containerPort: 8080
              protocol: TCP
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $.Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          {{- if $.Values.tlsSecret }}
          volumeMounts:
            - name: tls
              mountPath: /etc/trafficsplit/tls
              readOnly: true
          {{- end }}
      {{- if $.Values.tlsSecret }}
      volumes:
        - name: tls
          secret:
            secretName: {{ toJson $.Values.tlsSecret }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trafficsplit
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trafficsplit
      {{- if $.Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      {{- end }}
      {{- if $.Values.nodeSelector }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      {{- end }}
      {{- if $.Values.tolerations }}
      tolerations: {{ toJson $.Values.tolerations }}
      {{- end }}
      {{- if $.Values.priorityClassName }}
      priorityClassName: {{ toJson $.Values.priorityClassName }}
      {{- end }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trafficsplit
  namespace: trafficsplit-system
  labels:
    app.kubernetes.io/name: trafficsplit
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trafficsplit
  unhealthyPodEvictionPolicy: AlwaysAllow
