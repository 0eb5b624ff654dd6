"""A plain RabbitMQ consumer that rejects the body "Fail". Needs pika and AMQP_URL."""

import os

import pika

channel = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])).channel()

channel.exchange_declare("direct_logs", "direct")
channel.queue_declare("dead_letter_queue", durable=True)
channel.queue_bind("dead_letter_queue", "direct_logs", "dead")
channel.queue_declare(
    "main_queue",
    durable=True,
    arguments={"x-dead-letter-exchange": "direct_logs", "x-dead-letter-routing-key": "dead"},
)

print("consuming main_queue", flush=True)
for delivery, _, body in channel.consume("main_queue"):
    if body == b"Fail":
        channel.basic_reject(delivery.delivery_tag, requeue=False)
        print("rejected", body, flush=True)
    else:
        channel.basic_ack(delivery.delivery_tag)
        print("handled", body, flush=True)
