apiVersion: v1
kind: ServiceAccount
metadata:
  name: unmoor
  namespace: unmoor # spelled out, so that the bindings follow it into another namespace
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor
rules:
  # patch sets unmoor's taint, and removes the finalizers of an agent that is gone.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [delete]
  # Cluster API deletes a Cluster's descendants; unmoor only watches them go.
  - apiGroups:
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - ipam.cluster.x-k8s.io
      - runtime.cluster.x-k8s.io
    resources: ["*"]
    verbs: [get, list, watch]
  # An annotation wakes the provider when unmoor has cleared what it was stuck on.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackclusters]
    verbs: [patch]
  # To recognise the ManagedCluster that is this hub.
  - apiGroups: [operator.open-cluster-management.io]
    resources: [klusterlets]
    verbs: [list]
  # To recognise a Cluster whose machines run this hub.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unmoor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unmoor}
subjects:
  - {kind: ServiceAccount, name: unmoor, namespace: unmoor}
