import { Module, type DynamicModule } from '@nestjs/common';
import { ChannelModule } from './channel.module';
import { parseOrExplain } from './config/config-error';
import { amqpUrls, databaseUrl } from './config/environment';
import { configSchema, token, type ConfigInput } from './config/schema';
import { hasToken } from './config/settings';

export interface ChannelOptions extends Omit<ConfigInput, 'sales'> {
  /** Default: the variable `AMQP_URL`. */
  amqpUrl?: string;
  /** Default: the variable `DATABASE_URL`. */
  databaseUrl?: string;
  /** An operator's token. Default: the variable `DLC_TOKEN`. With no token, the API is not mounted. */
  token?: string;
}

const optionsSchema = configSchema
  .omit({ sales: true })
  .extend({ amqpUrl: amqpUrls, databaseUrl, token: token.optional() });

/** The channel inside another Nest application. Import it once, in the root module. */
@Module({})
export class DeadLetterChannelModule {
  static forRoot(options: ChannelOptions = {}): DynamicModule {
    const { AMQP_URL, DATABASE_URL, DLC_TOKEN } = process.env;
    const { amqpUrl, databaseUrl, token, ...config } = parseOrExplain(
      optionsSchema,
      {
        ...options,
        amqpUrl: options.amqpUrl ?? AMQP_URL,
        databaseUrl: options.databaseUrl ?? DATABASE_URL,
        token: (options.token ?? DLC_TOKEN) || undefined,
      },
      () => 'DeadLetterChannelModule.forRoot',
    );
    const settings = { amqpUrls: amqpUrl, databaseUrl, token, config: { ...config, sales: false } };
    // The host chooses its own address, so being on loopback cannot stand in for a token.
    return {
      module: DeadLetterChannelModule,
      imports: [ChannelModule.register(settings, { api: hasToken(settings) })],
    };
  }
}
