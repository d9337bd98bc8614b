import { LRUCache } from 'lru-cache';

/** A map that forgets what was used longest ago. With `maxSize` in place of `max`, it allocates nothing in advance. */
export function recent<K extends {}, V extends {}>(limit: number): LRUCache<K, V> {
  return new LRUCache<K, V>({ maxSize: limit, sizeCalculation: () => 1 });
}
