export default { catalog: { pack: { credits: { points: 100 } } } };
