import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiBody, ApiOperation, ApiQuery, ApiResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { problemSchema } from './problem';

interface OpenApiSchema {
  properties?: Record<string, { description?: string }>;
  required?: string[];
}

function openApiOf(schema: z.ZodType, io: 'input' | 'output'): OpenApiSchema {
  return z.toJSONSchema(schema, {
    io,
    target: 'openapi-3.0',
    unrepresentable: 'any',
  }) as OpenApiSchema;
}

/** Says what a route does and answers, for the OpenAPI document. */
export function Operation(summary: string, answer?: z.ZodType, status = 200): MethodDecorator {
  const problem = { 'application/problem+json': { schema: openApiOf(problemSchema, 'output') } };
  return applyDecorators(
    HttpCode(status),
    ApiOperation({ summary }),
    ApiResponse({ status, description: 'Done', schema: answer && openApiOf(answer, 'output') }),
    ApiResponse({ status: 'default', description: 'An RFC 9457 problem', content: problem }),
  );
}

export function describeBody(schema: z.ZodType): MethodDecorator {
  return ApiBody({ schema: openApiOf(schema, 'input'), required: !schema.safeParse({}).success });
}

export function describeQuery(schema: z.ZodType): MethodDecorator {
  const { properties = {}, required = [] } = openApiOf(schema, 'input');
  return applyDecorators(
    ...Object.entries(properties).map(([name, { description, ...field }]) =>
      ApiQuery({ name, description, schema: field, required: required.includes(name) }),
    ),
  );
}
