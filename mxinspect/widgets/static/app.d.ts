// What the panels of one view share, as far as the type-checked modules use it. inspector.js makes it.
export interface Selection {
  kind: "node" | "block" | "array";
  node?: number[];
  nodes?: number[][];
  index?: number;
}

/** The contents of a tab. `onShow` fetches what is only worth fetching once it is in sight. */
export interface Panel {
  element: HTMLElement;
  onShow?(): void;
}

export interface App {
  id: string;
  kernel: {
    get(trait: string): any;
    ask(request: string, options?: object): Promise<any>;
    attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
    isLost(): boolean;
    act(action: string, options?: object): Promise<unknown>;
    look(request: string, options?: object): Promise<any>;
    watch(traits: string[], draw: (...values: any[]) => void): void;
  };
  settings: {
    get(name: string): any;
    change(changes: Record<string, unknown>): void;
    /** Calls `listener` now, and after each change. */
    watch(listener: (values: Record<string, any>) => void): void;
    /** Keeps a field and a setting equal. */
    bind<Field extends HTMLElement>(name: string, field: Field): Field;
  };
  selection: Selection | null;
  select(selection: Selection | null): void;
  findDevices(): void;
  setBusy(isBusy: boolean): void;
  showTab(name: string): void;
  onSelect(listener: () => void): void;
  /** Other files have been opened: whatever was typed about the last ones is to be forgotten. */
  onOtherFiles(listener: () => void): void;
  onNewCheckpoint(listener: () => void): void;
}
