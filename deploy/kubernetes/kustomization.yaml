# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: samerig
resources: [namespace.yaml, coordinator.yaml, agent-nvidia.yaml, agent-intel.yaml]
# Where you pushed the images of deploy/containers/Containerfile.
images:
  - {name: samerig, newName: registry.example.com/samerig, newTag: 0.1.0}
  - {name: samerig-intel, newName: registry.example.com/samerig-intel, newTag: 0.1.0}
