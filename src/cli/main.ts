#!/usr/bin/env node
// build.mjs replaces this file's output with a bundle of start.ts.
import "./start.js";
