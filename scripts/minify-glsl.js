// Strips the comments and spaces from each glsl`...` template, as the library is compiled.
import ts from 'typescript';

/** Stands for a `${}`. Its value is unknown, so it may start or end with a letter or a sign. */
const HOLE = '\0';

const isWord = (character) => character === HOLE || /\w/.test(character);

/** Whether two characters could become one token without the space between them. */
const needsSpace = (before, after) =>
  (isWord(before) && isWord(after)) || /^([+-])\1$|^[+-]\0$|^\0[+-]$/.test(before + after);

/** What lies beyond either end is as unknown as a hole. */
const squeeze = (code) =>
  code.replace(/\s+/g, (spaces, at) =>
    needsSpace(code[at - 1] ?? HOLE, code[at + spaces.length] ?? HOLE) ? ' ' : '',
  );

/** Takes the texts around a template's holes, and gives as many. */
export function minifyGlsl(parts) {
  const source = parts.join(HOLE);
  const code = source.replace(/\/\/.*|\/\*[^]*?\*\//g, (comment) => {
    if (comment.includes(HOLE)) throw new Error(`A GLSL comment holds a \${}: ${comment}`);
    return ' ';
  });
  // A directive keeps its spaces and a line of its own. Nothing may come before `#version`.
  const pieces = code.split(/^[ \t]*(#.*)\n?/m).map((piece, index) => {
    if (index % 2 === 0) return squeeze(piece);
    return `${piece.startsWith('#version') ? '' : '\n'}${piece.trimEnd()}\n`;
  });
  return pieces
    .join('')
    .replace(/^ (?=#version)/, '')
    .split(HOLE);
}

/** A TypeScript transformer. The tag only joins the parts, so a plain template takes its place. */
export const glslTransformer = (context) => (file) => {
  const { factory } = context;
  function visit(original) {
    const node = ts.visitEachChild(original, visit, context);
    if (!ts.isTaggedTemplateExpression(node) || node.tag.text !== 'glsl') return node;
    const { head = node.template, templateSpans: spans = [] } = node.template;
    const [first, ...rest] = minifyGlsl([head.text, ...spans.map(({ literal }) => literal.text)]);
    if (!spans.length) return factory.createStringLiteral(first);
    const literalAt = (index) =>
      index < rest.length - 1
        ? factory.createTemplateMiddle(rest[index])
        : factory.createTemplateTail(rest[index]);
    return factory.createTemplateExpression(
      factory.createTemplateHead(first),
      spans.map(({ expression }, index) =>
        factory.createTemplateSpan(expression, literalAt(index)),
      ),
    );
  }
  return visit(file);
};
