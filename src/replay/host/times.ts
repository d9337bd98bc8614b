// Moves a recording's times to the present, so that an editor does not count the days since as part of a turn.
import { obtain } from '../../support/maps.js';

const TIME_MEMBER = /(?<=(?:At|timestamp)" ?: ?")\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** A recorded time always gets the live time that it first got, because snapshots repeat it. */
export class TimeShift {
  readonly #live = new Map<string, string>();
  #offsetMs = 0;

  /** This time and those that follow it move by as much as it takes for `recorded` to be `live`. */
  set(recorded: string, live: string): void {
    const offsetMs = Date.parse(live) - Date.parse(recorded);
    if (Number.isNaN(offsetMs)) return;
    this.#offsetMs = offsetMs;
    this.#live.set(recorded, live);
  }

  text(json: string): string {
    if (!json.includes('Z"')) return json;
    return json.replace(TIME_MEMBER, (time) =>
      obtain(
        this.#live,
        time,
        () => (this.#offsetMs !== 0 && new Date(Date.parse(time) + this.#offsetMs).toJSON()) || time,
      ),
    );
  }
}
