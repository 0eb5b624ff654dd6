# The default token and passwords are public. Set your own before you publish a port beyond
# loopback: see docs/getting-started/docker.md.
name: dead-letter-channel

services:
  dlc:
    build: .
    init: true
    restart: unless-stopped
    environment:
      HOST: 0.0.0.0
      DLC_TOKEN: ${DLC_TOKEN:-local-example-token}
      AMQP_URL: amqp://dlc:${RABBITMQ_PASSWORD:-local-example-password}@rabbitmq:5672
      DLC_MANAGEMENT_URL: http://rabbitmq:15672
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:-local-example-password}@postgres:5432/dlc
    ports:
      - '127.0.0.1:${DLC_PORT:-8081}:8081'
    depends_on:
      rabbitmq:
        condition: service_healthy
      postgres:
        condition: service_healthy
    # Time to finish the messages in hand.
    stop_grace_period: 15s

  rabbitmq:
    image: rabbitmq:4.2-management
    # RabbitMQ files its data under the host name, which is otherwise new for each container.
    hostname: rabbitmq
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: dlc
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:-local-example-password}
    ports:
      - '127.0.0.1:${RABBITMQ_PORT:-5672}:5672'
      - '127.0.0.1:${RABBITMQ_MANAGEMENT_PORT:-15672}:15672'
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      # Not rabbitmq-diagnostics: run as root during the first boot, it can create an Erlang
      # cookie that the broker cannot read. The AMQP port opens last.
      test: ['CMD', 'bash', '-c', ': </dev/tcp/127.0.0.1/5672']
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 60s
    stop_grace_period: 15s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-local-example-password}
      POSTGRES_DB: dlc
    ports:
      - '127.0.0.1:${POSTGRES_PORT:-5432}:5432'
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the temporary server of the first boot answers on the Unix socket.
      test: ['CMD', 'pg_isready', '--host=127.0.0.1', '--username=postgres']
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 30s
    stop_grace_period: 15s

volumes:
  rabbitmq:
  postgres:
