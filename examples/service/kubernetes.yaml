# Only the init container can write the volume. The first pod on each kind of device compiles, and
# every later one starts from what it saved.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kernel-cache
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 2Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge-service
spec:
  replicas: 2
  selector:
    matchLabels: { app: edge-service }
  template:
    metadata:
      labels: { app: edge-service }
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        # A new volume belongs to root. Where the storage ignores this, as NFS may, let user 1000
        # write it some other way.
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: cache
          persistentVolumeClaim: { claimName: kernel-cache }
        # For the driver's private copy of its cache.
        - name: tmp
          emptyDir: {}
      # On GPU nodes, add to both containers:  resources: { limits: { nvidia.com/gpu: 1 } }
      initContainers:
        - name: warm
          image: edge-service
          # Without a tag the default is Always, which ignores an image loaded onto the node.
          imagePullPolicy: IfNotPresent
          command: [node, warm.js]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: server
          image: edge-service
          imagePullPolicy: IfNotPresent
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: { path: /health, port: 8080 }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /cache, readOnly: true }
            - { name: tmp, mountPath: /tmp }
---
apiVersion: v1
kind: Service
metadata:
  name: edge-service
spec:
  selector: { app: edge-service }
  ports:
    - { port: 80, targetPort: 8080 }
