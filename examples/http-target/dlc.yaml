# Posts every message of the queue `transfers` to a risk check.
#   RISK_URL=https://risk.example/check RISK_TOKEN=… DLC_CONFIG=examples/http-target/dlc.yaml npm start
sales: false
queues:
  transfers:
    retry: { maxAttempts: 10, initialInterval: 5s, multiplier: 3, maxInterval: 300s }
    target:
      http:
        url: ${RISK_URL}
        headers: { Authorization: 'Bearer ${RISK_TOKEN}' }
        timeout: 10s
        concurrency: 4
        # This service answers 410 for a transfer that was withdrawn, and needs no check.
        statuses: { 410: ack }
