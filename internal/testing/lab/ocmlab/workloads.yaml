# Every spoke shares one API server, so all names hold the cluster's.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: "backup-${cluster}"}
spec:
  addonName: backup-${cluster}
  agentSpec:
    workload:
      manifests:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: "backup-${cluster}", namespace: default}}
        - apiVersion: batch/v1
          kind: Job
          metadata:
            name: hook-${cluster}
            namespace: default
            annotations: {addon.open-cluster-management.io/addon-pre-delete: ""}
          spec:
            template:
              spec: {restartPolicy: Never, containers: [{name: hook, image: example.invalid/hook}]}
  registration:
    - type: KubeClient
      kubeClient:
        hubPermissions: [{type: CurrentCluster, currentCluster: {clusterRoleName: view}}]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: backup-${cluster}
  annotations: {addon.open-cluster-management.io/lifecycle: addon-manager}
spec:
  installStrategy: {type: Manual}
  supportedConfigs:
    - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: "backup-${cluster}"}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: "backup-${cluster}", namespace: "${cluster}"}
spec: {installNamespace: default}
---
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {name: "app-${cluster}", namespace: "${cluster}"}
spec:
  workload:
    manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "app-${cluster}", namespace: default}}]
---
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata:
  name: ingress-${cluster}
  namespace: ${cluster}
  annotations: {open-cluster-management.io/cleanup-priority: "50"}
spec:
  workload:
    manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "ingress-${cluster}", namespace: default}}]
