# Collects from the dead-letter queue of consumer.py, which knows nothing of this service.
#   DLC_CONFIG=examples/collect/dlc.yaml npm start
sales: false
collect:
  - queue: dead_letter_queue
