// A build step that writes WebGL's constants as numbers, as TypeScript does with a `const enum`.
// The specification fixes their values, and a minifier cannot shorten their long names.
import ts from 'typescript';

/** The value of an expression such as `gl.TEXTURE_2D`, which the DOM's types declare. */
function constantOf(node, checker) {
  if (!ts.isPropertyAccessExpression(node) || node.questionDotToken) return undefined;
  if (!ts.isIdentifier(node.expression) || !/^[A-Z][A-Z\d_]+$/.test(node.name.text)) {
    return undefined;
  }
  const owner = checker.getSymbolAtLocation(node.name)?.valueDeclaration?.parent.name?.text;
  const type = checker.getTypeAtLocation(node);
  const isConstant = /^WebGL2?RenderingContextBase$/.test(owner) && type.isNumberLiteral();
  return isConstant && type.value >= 0 ? type.value : undefined;
}

export const glConstantsTransformer = {
  type: 'typeChecker',
  factory: (checker) => (context) => {
    function visit(node) {
      const value = constantOf(node, checker);
      if (value === undefined) return ts.visitEachChild(node, visit, context);
      const literal = context.factory.createNumericLiteral(value);
      const comment = ts.SyntaxKind.MultiLineCommentTrivia;
      return ts.addSyntheticTrailingComment(literal, comment, ` ${node.name.text} `);
    }
    return visit;
  },
};
