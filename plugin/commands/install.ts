import { VALUE_FIELDS } from '../../manifests/values.ts';
import { settingOptions } from '../../shared/installation/flags.ts';
import type { Register } from '../command.ts';
import type { InstallFlags } from '../installation/install.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

export const registerInstall: Register = (program, context) => {
  const command = program
    .command('install')
    .summary('Install the server, or upgrade it in place')
    .description(
      'Install the server, or upgrade it in place. A flag that is left out keeps its earlier choice; ' +
        "give it the value '' to go back to the default.",
    )
    .option('--image <image>', VALUE_FIELDS.image.description)
    .option('--url <url>', VALUE_FIELDS.url.description)
    .option('--crd-only', 'install only the CRD, and any settings given, to use the plugin with --direct and no server')
    .dryRun(
      'change nothing: print the YAML of a first installation, or with =server ask the cluster what would change',
      'server',
    )
    .option('--replicas <count>', VALUE_FIELDS.replicas.description)
    .option('--fail-open', VALUE_FIELDS.failOpen.description)
    .option('--no-fail-open', 'refuse those writes again');
  for (const option of settingOptions()) command.addOption(option);
  command
    .option('--notify-url <url>', VALUE_FIELDS.notifyUrl.description)
    .option('--notify-format <format>', VALUE_FIELDS.notifyFormat.description)
    .option('--tls-secret <name>', VALUE_FIELDS.tlsSecret.description)
    .option('--log-level <level>', VALUE_FIELDS.logLevel.description)
    .option('--force', 'change --version-label although Splits exist')
    .examples(
      ['Install from an image that you have built and pushed', 'install --image registry.example/trafficsplit:1'],
      ['Later, let ramps use Prometheus; all else stays', 'install --prometheus-url http://prometheus.monitoring:9090'],
      ['See which Services another label would split', 'install --version-label version --dry-run=server'],
      ['For a server that you run beside a local cluster', 'install --url https://127.0.0.1:8443'],
    )
    .action(async (flags: InstallFlags) => {
      const { install, printInstallation } = await import('../installation/install.ts');
      if (flags.dryRun === true) return printInstallation(flags, context);
      await context.withDeadline((signal) => install(flags, context, signal), {
        defaultMs: DEFAULT_TIMEOUT_MS,
        explain: () => 'the installation is not complete. It is safe to run the command again',
        writes: true,
      });
    });
};
