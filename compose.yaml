# One shop on one machine. docs/installing.md shows how to make the .env file that this needs.
services:
  rushcart:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    # Every setting in docs/settings.md can go into this file, but for the address and the URLs below.
    # To hold draws, set RUSHCART_BEACON_URL there.
    env_file: .env
    environment:
      RUSHCART_LISTEN: 0.0.0.0:8080
      # A proxy on the host reaches the container from the gateway of the network below.
      RUSHCART_TRUSTED_PROXIES: ${RUSHCART_TRUSTED_PROXIES:-${BRIDGE_NETWORK:-172.29.80.0/24}}
      DATABASE_URL: postgres://rushcart:${SERVER_PASSWORD:?}@postgres/rushcart
      REDIS_URL: redis://:${SERVER_PASSWORD:?}@redis
      AMQP_URL: amqp://rushcart:${SERVER_PASSWORD:?}@rabbitmq
      RUSHCART_SECRET: ${RUSHCART_SECRET:?}
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }
    # Requests in hand get 20 s to finish.
    stop_grace_period: 25s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: rushcart
      POSTGRES_PASSWORD: ${SERVER_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # By TCP, since the server that first sets up the data listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rushcart]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --requirepass, "${SERVER_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${SERVER_PASSWORD:?}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4
    # Its data is stored under the name of its host.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: rushcart
      RABBITMQ_DEFAULT_PASS: ${SERVER_PASSWORD:?}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      # Not rabbitmq-diagnostics: run as root too early, it leaves a cookie that the server cannot read.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 2s
      retries: 60
    restart: unless-stopped

networks:
  default:
    # Docker would otherwise pick a subnet, and Rushcart must know which one to trust.
    ipam:
      config:
        - subnet: ${BRIDGE_NETWORK:-172.29.80.0/24}

volumes:
  postgres:
  redis:
  rabbitmq:
