// One live connection to the fake host, and how each of its channels is delivered.
import { numberOf } from '../../../support/json.js';
import type { Message } from '../../../core/message.js';
import type { WindowLimits } from '../frames.js';
import type { Lane } from './played-state.js';
import { countsAgainstWindow, WindowReceiver, WindowSender } from './window.js';

export interface Feed {
  /** Whose recorded frames it gets. */
  lane: Lane;
  window?: { sender: WindowSender; receiver: WindowReceiver };
  /** It gets nothing before the lane's next snapshot. */
  needsSnapshot: boolean;
}

export class Peer {
  readonly feeds = new Map<string, Feed>();
  /** Answers that wait for recorded snapshots. Each says whether it could be given. */
  deferred: (() => boolean)[] = [];

  readonly #backlogged = new Set<WindowSender>();

  constructor(readonly transmit: (text: string, n?: number) => void) {}

  get backlog(): number {
    let chars = 0;
    for (const sender of this.#backlogged) {
      chars += sender.backlog;
      if (sender.backlog === 0) this.#backlogged.delete(sender);
    }
    return chars;
  }

  /** A window that is offered again goes on counting. */
  subscribe(channel: string, lane: Lane, limits?: { send: WindowLimits; receive: WindowLimits }): Feed {
    const window = limits && {
      sender: new WindowSender(channel, limits.send, this.transmit),
      receiver: new WindowReceiver(channel, limits.receive.windowBytes),
      ...this.feeds.get(channel)?.window,
    };
    if (window) window.sender.limits = limits.send;
    const feed = { lane, window, needsSnapshot: false };
    this.feeds.set(channel, feed);
    return feed;
  }

  deliver({ window }: Feed, text: string, n?: number): void {
    if (!window) return this.transmit(text, n);
    window.sender.send(text, n);
    if (window.sender.backlog > 0) this.#backlogged.add(window.sender);
  }

  /** Keeps the accounts for a notification from the client. */
  account(channel: string, { method, params }: Message, chars: number): void {
    const window = this.feeds.get(channel)?.window;
    if (method === 'channel/credit') window?.sender.credit(numberOf(params.consumedBytes) ?? 0);
    else if (method === 'unsubscribe') {
      this.feeds.delete(channel);
      if (window) this.#backlogged.delete(window.sender);
    }
    const credit = countsAgainstWindow(method) && window?.receiver.receive(chars);
    if (credit) this.transmit(credit);
  }
}
