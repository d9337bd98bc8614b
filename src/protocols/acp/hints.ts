import type { RuleHints } from '../../core/parts/rule.js';
import { needsOf, offers, offersSignIn } from './capabilities.js';
import { contentText } from './frames.js';

const NOT_FOUND = -32002;

export const hints: RuleHints = {
  promptText: ({ params }) => contentText(params.prompt),
  refusalOf(request, { code }, offer) {
    if (request.method === 'session/close' && code === NOT_FOUND) return 'routine';
    const need = needsOf(request, offer.protocolVersion).find(({ what }) => what === request.method);
    return (need ? offers(offer, need.path) : offersSignIn(offer, request.params.methodId)) ? 'offered' : undefined;
  },
};
