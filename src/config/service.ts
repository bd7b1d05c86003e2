import { z } from "zod";

export const serviceFileSchema = z.strictObject({
  retention_days: z.union([z.number().positive(), z.literal(false)], "must be a number of days, or false."),
});

export type ServiceConfig = z.infer<typeof serviceFileSchema>;
