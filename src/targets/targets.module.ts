import { Module } from '@nestjs/common';
import { ReceiptExpiry } from './table/receipt-expiry';
import { Targets } from './targets';
import { TargetsSubscriber } from './targets.subscriber';

@Module({ providers: [Targets, TargetsSubscriber, ReceiptExpiry] })
export class TargetsModule {}
