// Does, as the library is compiled, what an app's minifier cannot: above all, shortens internal properties.
// A name changes everywhere or nowhere. It stays if anything outside this build could know it.
import ts from 'typescript';

/** Interfaces and objects here describe TF.js, a browser, the public API or what is stored. */
const BOUNDARY = /\/(src|cache|warmup\/(tfjs|webgpu|util|glsl\/kernels))\//;
/** Only the main entry is held to a size, and a test drives these classes by name. */
const UNCHANGED = /\/src\/(bridge|measure|cli)\//;
/** Whatever these files export is public or stored, with all that its types lead to. */
const ROOTS = /\/(src\/(index|sw|measure|bridge)|cache\/store|warmup\/manifest)\.ts$/;
/** The commonest in minified code first, since those cost gzip least. */
const LETTERS = [...'etsinraolhucpdfmgwvybxk'];

const isOurs = (node) => !node.getSourceFile().fileName.includes('/node_modules/');
const isMember = (node) =>
  ts.isClassLike(node.parent) || ts.isParameterPropertyDeclaration(node, node.parent);

/** The identifier with which a node names a property, if it does. */
function propertyNameOf(node) {
  const isBinding = ts.isBindingElement(node) && ts.isObjectBindingPattern(node.parent);
  const names =
    ts.isPropertyAccessExpression(node) ||
    ts.isObjectLiteralElement(node) ||
    ts.isClassElement(node) ||
    ts.isTypeElement(node);
  const name = isBinding
    ? !node.dotDotDotToken && (node.propertyName ?? node.name)
    : names && node.name;
  return name && ts.isIdentifier(name) ? name : undefined;
}

/** Whether the property that a node uses is declared by us, and by nobody else. */
function isOwnProperty(checker, node, name) {
  if (ts.isTypeElement(node) || isMember(node)) return true;
  const isLiteral = ts.isObjectLiteralExpression(node.parent);
  const holder = isLiteral
    ? checker.getContextualType(node.parent)
    : checker.getTypeAtLocation(node.expression ?? node.parent);
  if (!holder) return true;
  if (holder.symbol?.flags & ts.SymbolFlags.ValueModule) return false;
  const type = checker.getApparentType(holder.getNonNullableType());
  const declarations = (type.isUnion() ? type.types : [type]).flatMap(
    (each) => each.getProperty(name)?.declarations ?? [],
  );
  return declarations.length > 0 && declarations.every(isOurs);
}

function addReachable(checker, type, names, seen) {
  if (seen.has(type)) return;
  seen.add(type);
  const properties = type.getProperties().filter((it) => it.declarations?.some(isOurs));
  for (const { name } of properties) names.add(name);
  const signatures = [...type.getCallSignatures(), ...type.getConstructSignatures()];
  const symbols = [...properties, ...signatures.flatMap(({ parameters }) => parameters)];
  for (const next of [
    ...symbols.map((symbol) => checker.getTypeOfSymbol(symbol)),
    ...signatures.map((signature) => signature.getReturnType()),
    ...(type.types ?? type.resolvedTypeArguments ?? []),
    ...checker.getIndexInfosOfType(type).map((info) => info.type),
  ]) {
    addReachable(checker, next, names, seen);
  }
}

/** Each internal name and its short one. */
export function shortNames(program) {
  const checker = program.getTypeChecker();
  const [kept, written, seen] = [new Set(['toJSON']), new Set(), new Set()];
  const uses = new Map();
  for (const file of program.getSourceFiles().filter(isOurs)) {
    const visit = (node) => {
      if (ts.isStringLiteral(node) && !ts.isLiteralTypeNode(node.parent)) kept.add(node.text);
      if (ts.isParameterPropertyDeclaration(node, node.parent)) kept.add(node.name.text);
      const name = propertyNameOf(node)?.text;
      if (name) {
        const isInObject = ts.isObjectLiteralExpression(node.parent);
        const declares = isInObject || (ts.isTypeElement(node) && !isMember(node));
        if (declares && BOUNDARY.test(file.fileName) && !implementsInternal(checker, node, name)) {
          kept.add(name);
        }
        if (!isOwnProperty(checker, node, name)) kept.add(name);
        if (isMember(node) && UNCHANGED.test(file.fileName)) kept.add(name);
        if (isInObject || isMember(node)) written.add(name);
        uses.set(name, (uses.get(name) ?? 0) + 1);
      }
      ts.forEachChild(node, visit);
    };
    visit(file);
    if (!ROOTS.test(file.fileName)) continue;
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(file))) {
      const symbol =
        exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      for (const type of [
        checker.getTypeOfSymbol(symbol),
        checker.getDeclaredTypeOfSymbol(symbol),
      ]) {
        addReachable(checker, type, kept, seen);
      }
    }
  }
  const short = [...LETTERS, ...LETTERS.flatMap((a) => LETTERS.map((b) => a + b))];
  const free = short.filter((name) => !uses.has(name) && !kept.has(name));
  const internal = [...written].filter((name) => !kept.has(name));
  internal.sort((a, b) => uses.get(b) - uses.get(a));
  return new Map(internal.map((name, index) => [name, free[index]]));
}

/** Whether an object's property is one that a type from inside the boundary asks for. */
function implementsInternal(checker, node, name) {
  const type = ts.isObjectLiteralExpression(node.parent) && checker.getContextualType(node.parent);
  const declarations = (type && type.getNonNullableType().getProperty(name)?.declarations) || [];
  return (
    declarations.length > 0 &&
    declarations.every((it) => !BOUNDARY.test(it.getSourceFile().fileName))
  );
}

/** Such a field needs no declaration. */
const isSetByConstructor = (node) =>
  ts.isPropertyDeclaration(node) &&
  ts.isIdentifier(node.name) &&
  !(node.initializer || node.questionToken || node.exclamationToken);

/** A TypeScript transformer. */
export const namesTransformer = {
  type: 'program',
  factory(program) {
    const names = shortNames(program);
    return (context) => (file) => {
      const { factory } = context;
      function visit(node) {
        if (isSetByConstructor(node)) return undefined;
        // A minifier joins neighbouring declarations only if they are of one kind.
        if (ts.isVariableDeclarationList(node) && node.flags & ts.NodeFlags.Const) {
          const declarations = ts.visitNodes(node.declarations, visit);
          return factory.createVariableDeclarationList(declarations, ts.NodeFlags.Let);
        }
        const name = propertyNameOf(node);
        const short = names.has(name?.text) && factory.createIdentifier(names.get(name.text));
        if (!short) return ts.visitEachChild(node, visit, context);
        if (ts.isShorthandPropertyAssignment(node)) {
          return factory.createPropertyAssignment(short, name);
        }
        if (ts.isBindingElement(node) && !node.propertyName) {
          const initializer = ts.visitNode(node.initializer, visit);
          return factory.updateBindingElement(node, undefined, short, name, initializer);
        }
        return ts.visitEachChild(node, (child) => (child === name ? short : visit(child)), context);
      }
      return visit(file);
    };
  },
};
