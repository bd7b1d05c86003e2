import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { StartOptions } from "../../api/replies.js";
import { AttachmentsField, uploadsOf } from "../parts/attachments.js";
import { DialogButton } from "../parts/dialog.js";
import { Field, type Submit } from "../parts/form.js";
import { amountOf, CapField, LevelField, levelOf, RepoFields } from "../parts/start-fields.js";
import { go, runLink } from "../state/address.js";
import { useSession } from "../state/session.js";

interface Props {
  options: StartOptions | undefined;
  recentRepos: readonly string[];
}

export function StartRun({ options, recentRepos }: Props): JSX.Element {
  const { client } = useSession();
  const [chosen, setChosen] = useState("coder");
  const [hasRepo, setHasRepo] = useState(true);
  const [files, setFiles] = useState<File[]>([]);
  const usual = options?.workflows.find(({ name }) => name === chosen);

  const start: Submit = async (values, key) => {
    const { task = "", repo = "", ref, workflow, checks, from_runs } = values;
    const request = {
      task,
      repo: hasRepo ? repo.trim() : undefined,
      ref: ref?.trim(),
      workflow,
      thinking_level: levelOf(values.thinking_level),
      max_cost_usd: amountOf(values.max_cost_usd),
      checks: checks?.split(/\r?\n/).filter((line) => line.trim()),
      attachments: files.length > 0 ? await uploadsOf(files) : undefined,
      from_runs: from_runs?.match(/[^\s,]+/g) ?? undefined,
    };
    go(runLink((await client.start(request, key)).id));
  };

  return (
    <DialogButton label="New run" buttonClass="primary" title="Start a run" submit="Start" onSubmit={start}>
      <Field label="Task">
        <textarea name="task" rows={5} placeholder="What should the agent do?" required />
      </Field>
      <label class="row">
        <input
          type="checkbox"
          name="no_repo"
          checked={!hasRepo}
          onChange={({ currentTarget }) => setHasRepo(!currentTarget.checked)}
        />
        No repo
      </label>
      {/* Disabled, it keeps what was typed, and the form neither checks nor sends it. */}
      <fieldset hidden={!hasRepo} disabled={!hasRepo}>
        <RepoFields known={[...recentRepos, ...(options?.repos ?? [])]} />
      </fieldset>
      <AttachmentsField files={files} onChange={setFiles} />
      <div class="fields">
        <Field label="Workflow">
          <select
            name="workflow"
            value={chosen}
            onChange={({ currentTarget }) => setChosen(currentTarget.value)}
          >
            {options?.workflows.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        <LevelField usual={usual ? `Default (${usual.thinking_level})` : "Default"} />
        <CapField usual={String(usual?.max_cost_usd ?? "")} />
      </div>
      <Field label="Checks, one command a line">
        <textarea
          name="checks"
          class="mono"
          rows={2}
          placeholder={hasRepo ? "Default: the repository's own" : "Default: none"}
        />
      </Field>
      <Field label="Earlier runs whose results it gets">
        <input name="from_runs" class="mono" placeholder="Their ids, with spaces between" />
      </Field>
    </DialogButton>
  );
}
