import { findKeptSandbox, keptSandbox, shellSetup, wantsProduct } from './kept.ts';

/** `npm run sandbox`. Only shell lines go to stdout, so that they can be passed to `eval`. */
export async function main([command]: string[]): Promise<number> {
  if (command === 'up') {
    const sandbox = await keptSandbox(console.error);
    if (wantsProduct) await sandbox.product.reset();
    console.log(shellSetup(sandbox).join('\n'));
    console.error('The sandbox is up. TRAFFICSPLIT_REUSE=1 runs tests in it; `npm run sandbox -- down` stops it.');
    return 0;
  }
  if (command !== 'down' && command !== 'env') {
    console.error('Usage: npm run sandbox -- up | env | down');
    return 2;
  }
  const sandbox = await findKeptSandbox();
  if (!sandbox) {
    console.error('No sandbox is up.');
    return command === 'down' ? 0 : 1;
  }
  if (command === 'down') await sandbox.stop();
  else console.log(shellSetup(sandbox).join('\n'));
  return 0;
}
