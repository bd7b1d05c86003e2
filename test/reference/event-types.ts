// Events are TypeScript types and have no zod schema, so the compiler reads them, with their comments.

import { join } from "node:path";
import ts from "typescript";
import { packageRoot } from "../../src/package.js";
import type { Schema } from "./fields.js";

/** The types that are described elsewhere. */
const NAMED: Record<string, Schema> = {
  Proof: { title: "Proof" },
  Usage: { title: "Usage" },
  StopReason: { title: "Stop reason" },
  ThinkingLevel: { title: "Thinking level" },
  Profile: { type: "object" },
  Limits: { type: "object" },
  Cue: { type: "string" },
};

/** `common` has the fields that every stored event has. */
export function readEventTypes(): { common: Schema; events: Schema[] } {
  const path = join(packageRoot, "src/runs/events.ts");
  const program = ts.createProgram([path], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: [],
  });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(path) as ts.Node) as ts.Symbol,
  );
  const typeNamed = (name: string): ts.Type =>
    checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name) as ts.Symbol);
  const schemaOf = (type: ts.Type): Schema => convert(type, checker);

  const bodies = typeNamed("EventBody") as ts.UnionType;
  const { properties, required } = schemaOf((typeNamed("RunEvent") as ts.UnionType).types[0] as ts.Type);
  const own = schemaOf(bodies.types[0] as ts.Type).properties ?? {};
  const common = Object.entries(properties ?? {}).filter(([name]) => !(name in own));
  return {
    common: { properties: Object.fromEntries(common), required },
    events: [...bodies.types, typeNamed("Delta")].map(schemaOf),
  };
}

function convert(type: ts.Type, checker: ts.TypeChecker): Schema {
  if (type.isUnion()) {
    const members = type.types
      .filter(({ flags }) => !(flags & ts.TypeFlags.Undefined))
      .map((member) => convert(member, checker));
    const others = members.filter((member) => typeof member.const !== "boolean");
    const all: Schema[] = members.length - others.length === 2 ? [{ type: "boolean" }, ...others] : members;
    // The compiler's own order changes with what else it has read.
    const rank = (member: Schema): string =>
      member.type === "null" ? "z" : `a${member.const ?? member.type}`;
    return { anyOf: all.sort((a, b) => rank(a).localeCompare(rank(b), "en")) };
  }
  if (type.isStringLiteral()) return { const: type.value };
  if (type.flags & ts.TypeFlags.BooleanLiteral) return { const: checker.typeToString(type) === "true" };
  if (type.flags & ts.TypeFlags.Unknown) return {};
  if (!(type.flags & ts.TypeFlags.StructuredType)) return { type: checker.typeToString(type) as "string" };
  if (checker.isArrayType(type))
    return {
      type: "array",
      items: convert(checker.getTypeArguments(type as ts.TypeReference)[0] as ts.Type, checker),
    };

  const fields = type.getProperties();
  const properties = fields.map((field) => {
    const written = (field.valueDeclaration as ts.PropertySignature).type?.getText() ?? "";
    const description = ts.displayPartsToString(field.getDocumentationComment(checker));
    return [
      field.name,
      { ...(NAMED[written] ?? convert(checker.getTypeOfSymbol(field), checker)), description },
    ];
  });
  const required = fields.filter(({ flags }) => !(flags & ts.SymbolFlags.Optional)).map(({ name }) => name);
  return { type: "object", properties: Object.fromEntries(properties), required };
}
