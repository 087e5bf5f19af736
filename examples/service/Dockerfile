# From the repository's root:
#   npm pack && docker build -f examples/service/Dockerfile -t edge-service .
FROM node:22-bookworm-slim

# PoCL runs kernels on the CPU, and links each one against the C library. The last line lets the
# loader find the driver that NVIDIA's container runtime mounts on a GPU node.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ocl-icd-libopencl1 pocl-opencl-icd \
 && rm -rf /var/lib/apt/lists/* \
 && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

WORKDIR /app
COPY opencl-napi-*.tgz ./
RUN echo '{ "type": "module" }' > package.json \
 && npm install --ignore-scripts ./opencl-napi-*.tgz pngjs@7 workerpool@10 \
 && mkdir /cache && chown node /cache
COPY examples/service/*.js examples/service/*.cl ./

ENV NODE_OPENCL_CACHE_DIR=/cache HOST=0.0.0.0
VOLUME /cache
USER 1000
EXPOSE 8080
CMD ["node", "server.js"]
