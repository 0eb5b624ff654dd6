import { Module } from '@nestjs/common';
import { ReceiptExpiry } from './table/receipt-expiry';
import { TargetsSubscriber } from './targets.subscriber';

@Module({ providers: [TargetsSubscriber, ReceiptExpiry] })
export class TargetsModule {}
