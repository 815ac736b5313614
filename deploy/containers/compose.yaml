# A coordinator and one agent on this host.
#   docker compose -f deploy/containers/compose.yaml build
#   docker compose -f deploy/containers/compose.yaml up -d
#   docker compose -f deploy/containers/compose.yaml exec -T coordinator \
#     cat /var/lib/samerig/admin.token | samerig login
# For other machines to reach it, set SAMERIG_HOST to this host's name and SAMERIG_BIND to 0.0.0.0.
services:
  coordinator:
    image: samerig
    build: {context: ../.., dockerfile: deploy/containers/Containerfile}
    command:
      - samerig-coordinator
      - --data=/var/lib/samerig
      - --listen=:7400
      - --http=:7401
      - --advertise=${SAMERIG_HOST:-localhost}:7400
    ports:
      - ${SAMERIG_BIND:-127.0.0.1}:7400:7400
      - ${SAMERIG_BIND:-127.0.0.1}:7401:7401
    volumes: [lab:/var/lib/samerig]
    healthcheck:
      test: [CMD, samerig, --token-file=/var/lib/samerig/admin.token, --server=127.0.0.1:7400, machines]
      interval: 10s
    restart: unless-stopped

  # Makes the agent's token, once. The admin's token stays out of the container that runs jobs.
  token:
    image: samerig
    user: "0"
    command:
      - sh
      - -ec
      - |
        umask 077
        test -s /var/lib/samerig-agent/agent.token ||
          samerig --token-file=/var/lib/samerig/admin.token --server=coordinator:7400 \
            token create compose --role agent > /var/lib/samerig-agent/agent.token
    volumes: ["lab:/var/lib/samerig:ro", agent:/var/lib/samerig-agent]
    depends_on:
      coordinator: {condition: service_healthy}

  agent:
    image: samerig
    command:
      - samerig-agent
      - --data=/var/lib/samerig-agent
      - --token-file=/var/lib/samerig-agent/agent.token
      - --server=coordinator:7400
      - --name=compose
    # To make each job's namespaces and cgroups, and to open the GPUs.
    user: "0"
    privileged: true
    # To see other programs on a GPU.
    pid: host
    # For NVIDIA GPUs, with the NVIDIA Container Toolkit:
    #runtime: nvidia
    environment: {NVIDIA_VISIBLE_DEVICES: all, NVIDIA_DRIVER_CAPABILITIES: "compute,utility"}
    volumes: [agent:/var/lib/samerig-agent]
    depends_on:
      token: {condition: service_completed_successfully}
    restart: unless-stopped

volumes:
  lab:
  agent:
