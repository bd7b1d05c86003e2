import { vi } from "vitest";

// Test files share a worker, so that packages are loaded once. Our own modules are loaded afresh for each file,
// which gives it its own scratch folder, processes and hooks.
vi.resetModules();
