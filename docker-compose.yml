# docker compose up                       controller on :8000, emulator on :8001
# docker compose --profile replicas up    and a second controller on :8002
# docker compose --profile load up        and Locust's page on :8089
name: linkadapt

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  LINKADAPT_TOKEN: ${LINKADAPT_TOKEN:-}
  # The token is optional only because every port below is published on 127.0.0.1 alone.
  LINKADAPT_ALLOW_ANONYMOUS: "1"
  LINKADAPT_ALLOWED_HOSTS: controller,controller-2,emulator

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 180s

x-controller: &controller
  <<: *confined
  build: {context: ., target: service}
  command: [linkadapt, controller, --host, 0.0.0.0, --port, "8000"]
  environment:
    <<: *environment
    REDIS_URL: redis://redis:6379
  volumes: ["cache:/cache"]
  depends_on:
    redis: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: python -c "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"

services:
  redis:
    <<: *confined
    build: {context: ., target: redis}
    # Every commit is on disk before it is answered, so not even a power cut loses one.
    command: [redis-server, --dir, /data, --appendonly, "yes", --appendfsync, always, --save, "",
              --maxmemory-policy, noeviction, --protected-mode, "no"]
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      <<: *health
      test: redis-cli ping | grep -q PONG

  controller:
    <<: *controller
    networks: [default, store]
    ports: ["127.0.0.1:8000:8000"]

  controller-2:
    <<: *controller
    profiles: [replicas]
    networks:
      default: {aliases: [controller]}
      store: {}
    ports: ["127.0.0.1:8002:8000"]

  emulator:
    <<: *confined
    build: {context: ., target: service}
    command: [linkadapt, emulator, --host, 0.0.0.0, --port, "8001",
              --controller, "http://controller:8000", --start, quick]
    environment: *environment
    volumes: ["runs:/data", "cache:/cache"]
    ports: ["127.0.0.1:8001:8001"]
    depends_on:
      controller: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: python -c "import http.client as h; c = h.HTTPConnection('127.0.0.1:8001'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"

  locust:
    <<: *confined
    profiles: [load]
    build: {context: ., target: load}
    environment:
      <<: *environment
      LOCUST_HOST: http://controller:8000
      LOCUST_USERS: "12"
      LOCUST_RUN_TIME: 60s
    ports: ["127.0.0.1:8089:8089"]
    depends_on:
      controller: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: python -c "import socket; socket.create_connection(('127.0.0.1', 8089))"

networks:
  # Redis has no password, so only the controllers share its network.
  store: {internal: true}

volumes:
  redis:
  runs:
  cache:
