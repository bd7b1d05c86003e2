export interface Finding {
  subject: string;
  status: "ok" | "warning" | "problem";
  /** For anything but "ok", it says how to put it right. */
  detail: string;
}
