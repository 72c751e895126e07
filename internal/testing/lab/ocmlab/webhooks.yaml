apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: ocm}
webhooks:
  - name: clusters.ocm.lab.invalid
    clientConfig: {url: "${registration}/mutate-cluster-open-cluster-management-io-v1-managedcluster", caBundle: "${CA}"}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [cluster.open-cluster-management.io], apiVersions: [v1], resources: [managedclusters]}]
    admissionReviewVersions: [v1]
    sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: ocm}
webhooks:
  - name: clusters.ocm.lab.invalid
    clientConfig: {url: "${registration}/validate-cluster-open-cluster-management-io-v1-managedcluster", caBundle: "${CA}"}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [cluster.open-cluster-management.io], apiVersions: [v1], resources: [managedclusters]}]
    admissionReviewVersions: [v1]
    sideEffects: None
  - name: works.ocm.lab.invalid
    clientConfig: {url: "${work}/validate-work-open-cluster-management-io-v1-manifestwork", caBundle: "${CA}"}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [work.open-cluster-management.io], apiVersions: [v1], resources: [manifestworks]}]
    admissionReviewVersions: [v1]
    sideEffects: None
