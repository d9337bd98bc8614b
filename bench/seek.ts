// Prints what a seek to a random entry costs once the timeline is indexed, and what a fold from the start costs.
import { openRecording } from '../src/formats/open.js';
import { foldEntries } from '../src/analysis/moment.js';
import { Timeline } from '../src/analysis/timeline.js';

const SEEKS = 100;
const recording = await openRecording(process.argv[2]);

function took(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

const foldMs = took(() => foldEntries(recording.entries()).views());
const timeline = new Timeline(recording);
timeline.indexTo(recording.length);
const seekMs = took(() => {
  for (let seek = 0; seek < SEEKS; seek++) timeline.at(Math.ceil(Math.random() * recording.length)).views();
});
console.log(JSON.stringify({ foldMs, seekMs: seekMs / SEEKS }));
