{{/* Short enough for a StatefulSet's suffixes. */}}
{{- define "leat.name" -}}
{{ contains "leat" .Release.Name | ternary .Release.Name (print .Release.Name "-leat") | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "leat.service" -}}
{{ include "leat.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* Each pod has a name under this one. */}}
{{- define "leat.domain" -}}
{{ include "leat.name" . }}-nodes.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "leat.secret" -}}
{{ .Values.credentialsSecret | default (print (include "leat.name" .) "-credentials") }}
{{- end }}

{{- define "leat.selector" -}}
app.kubernetes.io/name: leat
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "leat.labels" -}}
{{ include "leat.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
