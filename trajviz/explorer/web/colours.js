// Colours as their red, green and blue.

export const channels = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

export const blend = (from, to, share) => from.map((value, i) => value + share * (to[i] - value));
