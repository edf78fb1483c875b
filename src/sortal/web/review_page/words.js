// Every word on the page, in English and Portuguese. "{n|one|many}" is a number with its noun.
const WORDS = {
  tools: ["Tools", "Ferramentas"],
  otherLanguage: ["Português", "English"],
  theme: ["Light or dark", "Claro ou escuro"],
  help: ["Keys", "Teclas"],
  reviewer: ["Reviewer", "Revisor"],
  close: ["Close", "Fechar"],
  classify: ["Classification", "Classificação"],
  audit: ["Audit", "Auditoria"],
  sample: ["Random sample", "Amostra aleatória"],
  model: ["model {name}", "modelo {name}"],
  noModel: ["no model", "sem modelo"],
  rows: ["{n|row|rows}", "{n|linha|linhas}"],
  left: ["{n|card|cards} left", "{n|cartão|cartões} na fila"],
  person: ["{n|row|rows} decided", "{n|linha decidida|linhas decididas}"],
  byRule: ["{n} by rule", "{n} por regra"],
  learnt: ["{n} learnt", "{n} pelo aprendizado"],
  progress: ["Rows settled", "Linhas resolvidas"],

  noText: ["(no text)", "(sem texto)"],
  wordings: ["{n|wording|wordings}", "{n|redação|redações}"],
  otherWordings: ["Other wordings on this card", "Outras redações neste cartão"],
  more: ["and {n} more", "e mais {n}"],
  wrong: ["Label wrong: {chance}", "Chance de erro no rótulo: {chance}"],
  for: ["speaks for the first suggestion", "pesa a favor da primeira sugestão"],
  against: ["speaks against the first suggestion", "pesa contra a primeira sugestão"],
  given: ["Given label", "Rótulo informado"],
  givenOn: ["on {n|row|rows}", "em {n|linha|linhas}"],
  notInTree: ["not in the taxonomy", "fora da taxonomia"],
  suggestions: ["Suggestions", "Sugestões"],
  broader: ["broader", "mais amplo"],
  noSuggestion: ["Nothing to suggest for this text. Find its code.", "Nada a sugerir para este texto. Busque o código."],
  accept: ["Accept", "Aceitar"],
  keep: ["Keep", "Manter"],
  search: ["Find a code", "Buscar código"],
  skip: ["Skip", "Pular"],
  none: ["No code fits", "Nenhum serve"],
  noCode: ["no code", "sem código"],
  split: ["Split", "Separar"],
  undo: ["Undo", "Desfazer"],
  remove: ["Remove", "Remover"],
  standing: ["Decided by {reviewer}, {time}: {code}", "Decidido por {reviewer}, {time}: {code}"],
  upcoming: ["Up next", "A seguir"],
  recent: ["Latest decisions", "Últimas decisões"],
  rules: ["Rules", "Regras"],

  saved: ["✓ Saved for {n|row|rows}: {code}", "✓ Salvo para {n|linha|linhas}: {code}"],
  skipped: ["Skipped. It comes back at the end.", "Pulado. Ele volta no final."],
  undone: ["Undone.", "Desfeito."],
  nothingToUndo: ["Nothing to undo in this tab.", "Nada a desfazer nesta aba."],
  wasSplit: ["Split into {n|card|cards}.", "Separado em {n|cartão|cartões}."],
  learn: ["Learn from my decisions", "Aprender com minhas decisões"],
  learning: ["Learning…", "Aprendendo…"],
  nothingToLearn: ["Give some cards a code first.", "Primeiro dê um código a alguns cartões."],
  hasLearnt: [
    "✓ Learnt from {n|decision|decisions}. Cards left: {before} → {after}.",
    "✓ Aprendeu com {n|decisão|decisões}. Cartões na fila: {before} → {after}.",
  ],
  offline: [
    "The server does not answer, so that was not confirmed. Start sortal review again and reload; confirmed decisions are safe.",
    "O servidor não responde, e a ação não foi confirmada. Execute sortal review de novo e recarregue; as decisões confirmadas estão salvas.",
  ],
  restarted: [
    "The review was restarted, so that was not saved. Reload this page.",
    "A revisão foi reiniciada, e a ação não foi salva. Recarregue esta página.",
  ],
  changed: [
    "That changed in another tab, so nothing was saved. This is how it stands now.",
    "Isso mudou em outra aba, e nada foi salvo. Esta é a situação atual.",
  ],
  conflict: ["This card was decided in another tab", "Este cartão foi decidido em outra aba"],
  yours: ["Your choice, not saved", "Sua escolha, não salva"],
  keepTheirs: ["Keep that decision", "Manter essa decisão"],
  useMine: ["Replace it with mine", "Substituir pela minha"],
  keptTheirs: ["Kept the other tab's decision: {code}", "Mantida a decisão da outra aba: {code}"],

  finished: ["The queue is empty", "A fila está vazia"],
  onlySkipped: ["Only skipped cards are left", "Só restam cartões pulados"],
  allSaved: ["Every decision is saved. Export the results when you like.", "Todas as decisões estão salvas. Exporte os resultados quando quiser."],
  seeSkipped: ["Go back to {n|skipped card|skipped cards}", "Voltar a {n|cartão pulado|cartões pulados}"],
  seeConfident: ["Look at {n|confident card|confident cards}", "Ver {n|cartão confiável|cartões confiáveis}"],

  searchHint: ["A code, a name or an everyday word", "Um código, um nome ou uma palavra comum"],
  searchKeys: ["↑ ↓ move · Enter chooses · → opens a branch, ← goes up", "↑ ↓ move · Enter escolhe · → abre um ramo, ← sobe"],
  found: ["{n|code|codes}", "{n|código|códigos}"],
  notFound: ["Nothing found. Try fewer letters or another word.", "Nada encontrado. Tente menos letras ou outra palavra."],

  makeRule: ["Make it a rule", "Criar regra"],
  keyword: ["Keyword or phrase", "Palavra-chave ou expressão"],
  ruleGives: ["Rows with this keyword get", "Linhas com esta palavra-chave recebem"],
  catches: ["Catches {n|row|rows}", "Atinge {n|linha|linhas}"],
  changes: ["{n} would change", "{n|mudaria|mudariam}"],
  agrees: ["{n} already so", "{n} já assim"],
  disagrees: ["{n} decided otherwise, kept", "{n} com outra decisão, mantida"],
  was: ["was {code}", "era {code}"],
  stays: ["stays {code}", "continua {code}"],
  same: ["same code", "mesmo código"],
  saveRule: ["Save the rule", "Salvar a regra"],
  ruleSaved: ["✓ Saved the rule “{keyword}”.", "✓ Regra “{keyword}” salva."],

  export: ["Export", "Exportar"],
  format: ["Format", "Formato"],
  download: ["Download", "Baixar"],
  preparing: ["Preparing the file…", "Preparando o arquivo…"],
  table: ["Finished table", "Tabela final"],
  tableUse: ["Every row, with the decisions applied and who made them.", "Todas as linhas, com as decisões aplicadas e seus autores."],
  corrections: ["Corrections", "Correções"],
  correctionsUse: ["For train --from and audit --decisions.", "Para train --from e audit --decisions."],
  rulesUse: ["For --rules.", "Para --rules."],
  checked: ["Checked sample", "Amostra conferida"],
  checkedUse: ["For --checked: the rows up to the first open card.", "Para --checked: as linhas até o primeiro cartão em aberto."],
  stranded: [
    "A card is still open, so the checked sample leaves out {n|row|rows} decided after it. Decide that card to keep the sample random.",
    "Há um cartão em aberto, e a amostra conferida omite {n|linha decidida|linhas decididas} depois dele. Decida esse cartão para mantê-la aleatória.",
  ],

  keyAccept: ["Accept the first suggestion", "Aceitar a primeira sugestão"],
  keyPick: ["Pick a suggestion", "Escolher uma sugestão"],
  keyKeep: ["Keep the given label", "Manter o rótulo informado"],
  keySplit: ["Split a card into its wordings", "Separar um cartão em suas redações"],
  keyRule: ["Make a keyword rule from your last decision", "Criar uma regra a partir da última decisão"],

  unrelated_model: ["The model does not fit this file's codes, so it is not used.", "O modelo não corresponde aos códigos deste arquivo e não é usado."],
  own_labels: [
    "Only this file's own codes can be chosen. Start with --taxonomy for the whole tree, or with -m to learn too.",
    "Só os códigos deste arquivo podem ser escolhidos. Inicie com --taxonomy para ter a árvore toda, ou com -m para também aprender.",
  ],
  retired_codes: ["Some earlier decisions name codes that this taxonomy lacks.", "Algumas decisões anteriores usam códigos que não existem nesta taxonomia."],
};

export const language = () => (document.documentElement.lang.startsWith("pt") ? "pt" : "en");
const locale = () => document.documentElement.lang;

export const number = (value, digits = 0) =>
  value.toLocaleString(locale(), { minimumFractionDigits: digits, maximumFractionDigits: digits });
// Rounded down, so that nothing looks surer than it is.
export const percent = (share) => (share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-6)}%`);
export const moment = (time) => new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export function say(key, values = {}) {
  const phrase = WORDS[key][language() === "pt" ? 1 : 0];
  return phrase.replace(/\{(\w+)(?:\|(.+?)\|(.+?))?\}/g, (_, name, one, many) => {
    const value = values[name];
    if (typeof value !== "number") return value;
    return one ? `${number(value)} ${value === 1 ? one : many}` : number(value);
  });
}
