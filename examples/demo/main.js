import { testDevice } from './device-test.js';
import { asText, describeRenderer, verdictOf } from './figures.js';
import { inputOf, MODELS, photoOf } from './models.js';
import { perform, RUNS } from './runs.js';
import { Card, showFamilies, showOps, showTimeline } from './view.js';

const $ = (selector) => document.querySelector(selector);
const say = (text) => ($('[role=status]').textContent = text);
const sayFailure = (error) => say(`Failed: ${error.message}`);
const chosenModel = () => MODELS[$('select').value];
// A disabled button would lose the keyboard's focus.
const isRunning = () => $('#run').ariaDisabled === 'true';

const cards = RUNS.map((run) => new Card($('.runs'), run));

async function reset(model) {
  $('#results').hidden = $('#copy').hidden = true;
  const photo = await photoOf(model, cards[0].side);
  // Another model may have been chosen while the photo loaded.
  if (model === chosenModel()) for (const card of cards) card.reset(photo);
}

async function compare(model) {
  await reset(model);
  const input = await inputOf(model);
  const results = [];
  for (const [index, run] of RUNS.entries()) {
    const card = cards[index];
    say(`Run ${index + 1} of ${RUNS.length}: ${run.code}`);
    const stopBall = card.animate();
    const onAnswer = (outputs) => card.showAnswer(model, outputs);
    results.push(await perform(run, model, input, onAnswer).finally(stopBall));
    card.showFigures(results[index]);
  }

  say("Comparing our shaders with stock TF.js's. The page will stutter.");
  const device = await testDevice();
  const verdict = verdictOf(results, device);

  const [, warmed] = results;
  Object.assign($('#verdict'), {
    textContent: verdict.text,
    className: verdict.isGood ? 'good' : 'bad',
  });
  showFamilies($('#families'), device.families);
  showTimeline($('#timeline'), results);
  showOps($('#ops'), warmed.report.ops);
  $('#renderer').textContent = describeRenderer(device.stats.renderer);
  $('pre').textContent = asText(model, results, device);
  $('#results').hidden = $('#copy').hidden = false;
  say(`Done. ${verdict.text}`);
}

$('select').append(...Object.entries(MODELS).map(([name, { title }]) => new Option(title, name)));
$('select').onchange = () => {
  say('Ready to run.');
  reset(chosenModel()).catch(sayFailure);
};

$('form').onsubmit = async (event) => {
  event.preventDefault();
  if (isRunning()) return;
  $('#run').ariaDisabled = 'true';
  $('select').disabled = true;
  await compare(chosenModel()).catch(sayFailure);
  $('#run').ariaDisabled = 'false';
  $('select').disabled = false;
};

$('#copy').onclick = async () => {
  try {
    await navigator.clipboard.writeText($('pre').textContent);
    say('The report is on the clipboard.');
  } catch {
    $('#text').open = true;
    getSelection().selectAllChildren($('pre'));
    say('The browser refused the clipboard. The report is selected below, for you to copy.');
  }
};

// Until now, a click would have sent the form and loaded the page again.
$('#run').disabled = false;
reset(chosenModel()).catch(sayFailure);
