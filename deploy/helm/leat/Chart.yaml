apiVersion: v2
name: leat
description: A streaming broker with replicated logs and WebAssembly transforms
home: https://github.com/leatstream/leat
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
