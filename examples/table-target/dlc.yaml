# Makes a row in the table of clicks.sql from every message of the queue `clicks`.
#   DLC_CONFIG=examples/table-target/dlc.yaml npm start
#   npx dlc send clicks '{"user":{"id":"u-1"},"order":{"total":19.90}}'
sales: false
queues:
  clicks:
    target:
      table:
        name: clicks
        columns: { visitor: user.id, amount: order.total }
