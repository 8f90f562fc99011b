{{- $name := include "leat.name" . }}
{{- $domain := include "leat.domain" . }}
{{- $scheme := .Values.insecure | ternary "HTTP" "HTTPS" }}
{{- $peers := list }}
{{- range until (int .Values.nodes) }}
{{- $peers = append $peers (printf "%s-%d.%s:9003" $name . $domain) }}
{{- end }}
{{- $sets := list (dict "name" $name "component" "node" "replicas" .Values.nodes "roles" "sc,spu") }}
{{- if .Values.spus }}
{{- $sets = append $sets (dict "name" (print $name "-spu") "component" "spu" "replicas" .Values.spus "roles" "spu") }}
{{- end }}

{{- range $set := $sets }}
{{- with $ }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $set.name }}
  labels: {{- include "leat.labels" . | nindent 4 }}
spec:
  replicas: {{ $set.replicas }}
  serviceName: {{ $name }}-nodes
  # No node is ready without the others.
  podManagementPolicy: Parallel
  # Time for a restarted node to catch up before the next one stops.
  minReadySeconds: 30
  selector:
    matchLabels: {{- include "leat.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $set.component }}
  template:
    metadata:
      labels: {{- include "leat.selector" . | nindent 8 }}
        app.kubernetes.io/component: {{ $set.component }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # Those variables would begin with LEAT_, as the server's settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      {{- if .Values.spreadOverMachines }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "leat.selector" . | nindent 18 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: leat
          image: {{ required "set image to the one that you have built from deploy/image/Dockerfile, such as registry.example.com/leat:1" .Values.image | quote }}
          args:
            - server
            - --listen=:9003
            - --http=:9001
            - --advertise=$(POD_NAME).{{ $domain }}:9003
            - {{ .Values.insecure | ternary "--insecure" "--credentials=/etc/leat" }}
            - --roles={{ $set.roles }}
            - --peers={{ join "," $peers }}
            - --log-format=json
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: grpc, containerPort: 9003}
            - {name: http, containerPort: 9001}
          # /healthz answers during a long recovery too, so no startup probe is needed.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/leat}
            - {name: tmp, mountPath: /tmp}
            {{- if not .Values.insecure }}
            - {name: credentials, mountPath: /etc/leat, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.insecure }}
        - name: credentials
          secret: {secretName: {{ include "leat.secret" . | quote }}, defaultMode: 288} # 0440
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.storage.size }}}
{{- end }}
{{- end }}
