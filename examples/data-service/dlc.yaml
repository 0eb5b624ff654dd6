# Posts sales to server.mjs, in place of storing them directly.
queues:
  sales-event-queue:
    target:
      http:
        url: http://127.0.0.1:8082/sales
